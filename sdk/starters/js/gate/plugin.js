// A gate that fails a change which adds a TODO line.
// The contract is in .towpath/wit/deps/. What you log shows in `towpath plugin test`.
import { changes, diff } from "towpath:repo/repo@0.1.0";

const MARKERS = ["TODO"];

/** @type {typeof import("towpath:gate/gate@0.1.0")} */
export const gate = {
  // A rule about the change is not run again when the trunk moves.
  describe: () => ({ scope: "change", checks: [] }),

  judge({ base, head }) {
    // Findings go to the agent, which gets a round to correct them.
    /** @type {import("towpath:types/verdicts@0.1.0").Finding[]} */
    const findings = [];
    for (const { path } of changes(base, head)) {
      for (const { number, text } of diff(base, head, path).added) {
        if (MARKERS.some((marker) => text.includes(marker))) {
          findings.push({ severity: "error", file: path, line: number, message: `finish this: ${text}` });
        }
      }
    }
    if (findings.length > 0) {
      return { tag: "fail", val: { summary: "it leaves work unfinished", findings } };
    }
    return { tag: "pass", val: "nothing is left unfinished" };
  },
};
