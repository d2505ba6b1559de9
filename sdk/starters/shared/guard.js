// Generated. Left alone, an exception ends in a trap that does not say what it was.

/**
 * An extension point whose functions report what they throw.
 * @param {Record<string, Function>} point
 */
export function guarded(point) {
  return new Proxy(point, {
    get: (target, name) => (/** @type {unknown[]} */ ...values) => {
      try {
        return Reflect.get(target, name).apply(target, values);
      } catch (error) {
        // The contract's own errors, from the plugin or from a capability, go through.
        if (!(error instanceof Error) || "payload" in error) throw error;
        const frames = (error.stack ?? "").split("\n").filter((frame) => !frame.includes("initializer.js"));
        throw { kind: "invalid", message: [`threw ${error}`, ...frames].join("\n").trim() };
      }
    },
  });
}
