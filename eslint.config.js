import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

export default defineConfig([
  globalIgnores([".venv*/", "build/", "dist/", "site/"]),
  {
    files: ["src/wakecast/report/web/**/*.js"],
    extends: [js.configs.recommended],
    languageOptions: {
      // Leaflet is a classic script, which defines the global `L`.
      globals: { ...globals.browser, L: "readonly" },
    },
    rules: {
      // One idea to a statement.
      curly: "error",
      "no-multi-assign": "error",
      "no-nested-ternary": "error",
      "no-return-assign": ["error", "always"],
      "no-sequences": "error",
      "no-unused-expressions": "error",
      "one-var": ["error", "never"],

      // Common mistakes.
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",

      // Ship names come from the radio, so text is never parsed as code or markup.
      "no-eval": "error",
      "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "insertAdjacentHTML" }],
    },
  },
]);
