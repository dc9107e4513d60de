// Runs `in_pyodide.py` on the site's own Pyodide. Whoever started this answers for the stand-ins.
// node run_lessons.mjs SOCKET PYODIDE_FOLDER COURSE_FOLDER RESULT_FILE NOTEBOOK...
import fs from "node:fs";
import { pathToFileURL } from "node:url";

const [host, runtime, course, result, ...notebooks] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(`${runtime}/pyodide.mjs`));

globalThis.askHost = (question) => {
  fs.writeFileSync(Number(host), `${question}\n`);
  const chunk = Buffer.alloc(1 << 16);
  let answer = "";
  for (let end = ""; end !== "\n"; end = answer.at(-1)) {
    answer += chunk.toString("latin1", 0, fs.readSync(Number(host), chunk)) || "\n";
  }
  return answer;
};

// Node would print the whole of Pyodide's one line of source with an error.
process.on("uncaughtException", (error) => (console.error(error.message), process.exit(1)));
const pyodide = await loadPyodide({ indexURL: runtime });
await pyodide.loadPackage("ipython", { messageCallback() {} });
pyodide.FS.mkdirTree("/course");
pyodide.mountNodeFS("/course", course);
await pyodide.runPythonAsync(fs.readFileSync(new URL("in_pyodide.py", import.meta.url), "utf8"));
const found = await pyodide.globals.get("run_all")(pyodide.toPy(notebooks));
fs.writeFileSync(result, found);
process.exit(); // a live picture keeps a timer going
