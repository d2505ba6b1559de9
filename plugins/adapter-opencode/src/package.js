import { fileURLToPath } from "node:url";

export const TowpathPackage = async () => ({
  /** @param {{ mcp?: Record<string, object>, skills?: { paths?: string[] } }} config */
  config: async (config) => {
    (config.mcp ??= {}).towpath ??= { type: "local", command: ["towpath", "mcp"] };
    ((config.skills ??= {}).paths ??= []).push(fileURLToPath(import.meta.url).replace(/index\.js$/, "skills"));
  },
});
