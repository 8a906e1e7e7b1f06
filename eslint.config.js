const js = require('@eslint/js');

module.exports = [
  {ignores: ['build*/']},
  js.configs.recommended,
  {
    languageOptions: {sourceType: 'script'},
    // The page's scripts share one scope, in which tsc finds what is not defined.
    rules: {'no-undef': 'off', 'no-unused-vars': ['error', {vars: 'local'}], 'eqeqeq': 'error'},
  },
];
