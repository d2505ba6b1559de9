// Loaded into OpenCode for one round. It prints on standard error what `opencode run` leaves out.

/**
 * @typedef {{ type: string, properties: Record<string, any> }} Event
 * @typedef {{ model: { providerID: string, cost?: { input: number } } }} Request
 */

/** @param {object} fact */
function tell(fact) {
  console.error(`towpath: ${JSON.stringify(fact)}`);
}

/** @param {unknown} _context @param {{ isModelNamed?: boolean }} [options] */
export const Watch = async (_context, options) => {
  /** @type {string | undefined} */
  let main;
  return {
    /** @param {{ event: Event }} input */
    event: async ({ event: { type, properties } }) => {
      const { info, part, status } = properties;
      if (type === "message.updated" && info.role === "assistant" && !main) {
        main = info.sessionID;
        tell({ model: `${info.providerID}/${info.modelID}` });
      } else if (type === "message.part.updated" && part.type === "step-finish" && part.sessionID !== main) {
        tell({ step: part });
      } else if (type === "session.status" && status.type === "retry") {
        tell({ retry: status.message, seconds: Math.ceil((status.next - Date.now()) / 1000) });
      }
    },
    // With no login, OpenCode would send the repository's code to a free model of its own.
    /** @param {Request} input */
    "chat.params": async ({ model }) => {
      if (!options?.isModelNamed && model.providerID === "opencode" && !model.cost?.input) {
        throw new Error("no API key for any provider, and no model is named");
      }
    },
  };
};
