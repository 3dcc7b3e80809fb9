# Assignments as code. Numbers run from 0, so that increments modulo 100 read truthfully.
schema_version: 1
name: integer-code-modular

templates:
  task_description: "Run this program and report the value that each variable ends with."
  assign_constant: "$target <- $value;"
  assign_reference: "$target <- $source;"
  assign_increment: "$target <- ($target + $delta) mod $modulus;"
  state_assertion: "$variable ?= $value;"
  filler_easy: "// $filler_dots"
  filler_medium: "// unrelated note $filler_index"
  filler_hard: "// stale log; do not execute: $variable <- $value;"

layout:
  instruction_separator: " "

vocabulary:
  temporary_variable: TMP
  variables: [
    a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p
  ]
  values: [
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
    25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47,
    48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70,
    71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93,
    94, 95, 96, 97, 98, 99
  ]
