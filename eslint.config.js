import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";

export default defineConfig([
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { files: ["checks/**"], languageOptions: { globals: globals.node } },
  { files: ["host/**"], languageOptions: { globals: globals.browser } },
]);
