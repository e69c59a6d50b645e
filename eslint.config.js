import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", ".tools/", "crates/", "end2end/results/"] },
  js.configs.recommended,
  { files: ["public/**/*.js"], ignores: ["public/sw.js"], languageOptions: { globals: globals.browser } },
  { files: ["public/sw.js"], languageOptions: { sourceType: "script", globals: globals.serviceworker } },
  {
    files: ["end2end/**/*.js", "bench/**/*.js"],
    // Tests run in Node, and hand functions to the page.
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    // Playwright requires `{}` of a fixture that uses no others.
    rules: { "no-empty-pattern": ["error", { allowObjectPatternsAsParameters: true }] },
  },
];
