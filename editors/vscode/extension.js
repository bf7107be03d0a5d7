const vscode = require("vscode");

/** @param {vscode.ExtensionContext} context */
function activate(context) {
  const factory = {
    createDebugAdapterDescriptor() {
      const path = vscode.workspace.getConfiguration("rankle").get("path", "rankle");
      return new vscode.DebugAdapterExecutable(path, ["dap"]);
    },
  };
  context.subscriptions.push(vscode.debug.registerDebugAdapterDescriptorFactory("rankle", factory));
}

module.exports = { activate };
