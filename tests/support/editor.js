// An editor, made of Microsoft's test client, and its `rankle dap`. $RANKLE is the program.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const options = { timeout: 90_000 };

class Editor extends DebugClient {
  output = "";

  static async open(t) {
    const editor = new Editor();
    const adapter = spawn(process.env.RANKLE, ["dap"], { stdio: ["pipe", "pipe", "inherit"] });
    editor.ended = once(adapter, "exit");
    editor.defaultTimeout = options.timeout;
    editor.connect(adapter.stdout, adapter.stdin);
    editor.on("output", (event) => (editor.output += event.body.output));
    t.after(async () => {
      adapter.stdin.end();
      assert.deepEqual(await editor.ended, [0, null]);
    });
    await editor.initializeRequest();
    return editor;
  }

  async ask(command, parameters) {
    return (await this.send(command, parameters)).body;
  }

  async breakAt(file, ...breakpoints) {
    return (await this.ask("setBreakpoints", { source: { path: file }, breakpoints })).breakpoints;
  }

  // Sends a request, and returns the next stop after which `names` are the threads and none runs.
  async move(command, parameters, names) {
    const stops = [];
    const deadline = Date.now() + 60_000;
    const note = (event) => stops.push(event.body);
    this.on("stopped", note);
    await this.ask(command, parameters);
    for (;;) {
      const { threads } = await this.ask("threads");
      const stacks = await Promise.all(threads.map(({ id }) => this.frames(id).catch(() => [])));
      const shown = threads.map(({ name }) => name).join("; ");
      if (stops.length && stacks.every((frames) => frames.length) && shown === names) {
        this.off("stopped", note);
        return stops.at(-1);
      }
      await new Promise((resolve) => setTimeout(resolve, 50));
      assert.ok(Date.now() < deadline, `${command} gave ${shown}:\n${this.output}`);
    }
  }

  async frames(threadId) {
    return (await this.ask("stackTrace", { threadId })).stackFrames;
  }

  async places(threadId) {
    return (await this.frames(threadId)).map(({ name, line }) => `${name}:${line}`);
  }

  async open(variablesReference) {
    const { variables } = await this.ask("variables", { variablesReference });
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }

  async locals(frame) {
    const { scopes } = await this.ask("scopes", { frameId: frame.id });
    return this.open(scopes[0].variablesReference);
  }

  watch(frame, expression) {
    return this.ask("evaluate", { expression, frameId: frame.id, context: "watch" });
  }
}

module.exports = { Editor, options };
