// Every part of the verdict leads to the source, with its ranks marked.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { lineOf, scratch } = require("../support/scratch");
const { buildExample, mpirun, pageTest, slowPageTest, visit } = require("./harness");

const filler = "\n".repeat(60);
const source = `#include <mpi.h>
int main(void)
{
    int rank, data = 0;
    MPI_Request request;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Send(&data, 1, MPI_INT, 1, 5, MPI_COMM_WORLD);${filler}
        MPI_Barrier(MPI_COMM_WORLD);
    } else {${filler}
        MPI_Irecv(&data, 1, MPI_INT, 0, 6, MPI_COMM_WORLD, &request);${filler}
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}
`;

/** Clicks on a part of the verdict, and expects `ranks` to be marked at the line with `code`. */
async function follow(user, [selector, text], ranks, code) {
  await user.click("Verdict", "tab");
  await user.clickOn(`.verdict ${selector}`, text);
  await seesMarked(user, ranks, code);
}

async function seesMarked(user, ranks, code) {
  await user.seesOnScreen(".cm-line.marked", code);
  await user.sees(".standing .badge", new RegExp(`^${ranks}$`));
}

pageTest("places, ranks, boxes and messages lead to the source", async (t) => {
  fs.writeFileSync("tags.c", source);
  execFileSync("mpicc.openmpi", ["-g", "tags.c", "-o", "tags"]);
  const user = await visit(t, mpirun(2, "./tags"));
  await user.click("Continue");
  await user.click("Show why");
  await follow(user, [".box", "rank 0"], "0", "MPI_Barrier");
  await follow(user, [".box", "rank 1"], "1", "MPI_Wait");
  // A message leads to the call that began it, which the rank has left.
  await follow(user, [".pending", "tag 5"], "0", "MPI_Send");
  await follow(user, [".pending", "tag 6"], "1", "MPI_Irecv");
  await user.page.reload();
  await seesMarked(user, "1", "MPI_Irecv");
  await follow(user, [".party .place", `tags.c:${lineOf("tags.c", "MPI_Send")}`], "0", "MPI_Send");
  await follow(user, [".party:has-text('MPI_Barrier') .ranks"], "0", "MPI_Barrier");
  await user.sees(".group", /^0-1Running/);
  assert.deepEqual(await user.commands(), ["continue"]);
});

slowPageTest("heat.c's verdict, running, halted and by the keyboard", async (t) => {
  const heat = buildExample("heat");
  const user = await visit(t, mpirun(5, "./heat"));
  await user.click("Continue");
  await user.sees(".notices", "Deadlock (proven)");

  // This tab has never seen a rank stopped.
  const other = await user.openTab();
  await other.click("Show why");
  await other.sees(".verdict h1", "Rank 3 has not called MPI_Allreduce");
  await other.shoot("verdict-links");
  await follow(other, ["h1"], "3", "MPI_Recv(edge");
  await follow(other, [".pending", "MPI_Recv from rank 4"], "3", "MPI_Recv(edge");
  await follow(other, [".box", "MPI_Allreduce"], "0-2,4", "MPI_Allreduce(&heat");
  await other.sees(".marked-ranks", `0-2,4heat.c:${lineOf(heat, "MPI_Allreduce(&heat")}`);
  await other.shoot("verdict-marked");

  await other.click("Halt");
  await other.sees(".group", "Halted");
  await other.click("Back to the verdict");
  await other.find(".verdict .box", "rank 3").focus();
  await other.press("Enter");
  await seesMarked(other, "3", "MPI_Recv(edge");
  await other.click("Focus on them");
  await other.seesInField("Focus", "3");
  await other.click("Continue");
  await other.misses(".cm-line.marked");
});

slowPageTest("the verdict finds sources that have moved", async (t) => {
  // No rank stops in the file that has the calls.
  fs.mkdirSync("parts");
  fs.writeFileSync("parts/tags.c", source.replace("int main", "int talk"));
  fs.writeFileSync("moved.c", "int talk(void);\nint main(void)\n{\n    return talk();\n}\n");
  const remap = `-fdebug-prefix-map=${scratch}=/built/elsewhere`;
  execFileSync("mpicc.openmpi", ["-g", remap, "moved.c", "parts/tags.c", "-o", "moved"]);
  const substitute = ["-ex", `set substitute-path /built/elsewhere ${scratch}`];
  const user = await visit(t, [...substitute, ...mpirun(2, "./moved")]);
  await user.click("Continue");
  await user.click("Show why");
  await follow(user, [".box", "rank 1"], "1", "MPI_Wait");
});

slowPageTest("a rank without a line says so", async (t) => {
  fs.writeFileSync("bare.c", source);
  execFileSync("mpicc.openmpi", ["bare.c", "-o", "bare"]);
  const user = await visit(t, mpirun(2, "./bare"));
  await user.click("Continue");
  await user.click("Show why");
  await user.clickOn(".verdict .box", "rank 1");
  await user.sees(".notices", "No line is known for these ranks");
});
