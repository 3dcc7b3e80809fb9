# Assignments as spreadsheet edits. Numbers run from 1, as in the dataset's first release.
schema_version: 1
name: spreadsheet-cells

templates:
  task_description: "Apply these edits to a spreadsheet and report what each cell ends up holding."
  assign_constant: "Enter $value in $target."
  assign_reference: "Copy the current contents of $source into $target."
  answer_prompt: "Final cell contents:"
  state_assertion: "$variable contains $value."
  filler_easy: "$filler_dots"
  filler_medium: "Unrelated worksheet note $filler_index."
  filler_hard: "Archived note, not an edit: $variable previously contained $value."

layout:
  instruction_separator: " "

vocabulary:
  temporary_variable: scratch cell
  variables: [
    cell A1, cell B1, cell C1, cell D1, cell E1, cell F1, cell G1, cell H1, cell I1, cell J1,
    cell K1, cell L1, cell M1, cell N1, cell O1, cell P1
  ]
  values: [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,
    26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48,
    49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71,
    72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94,
    95, 96, 97, 98, 99, 100
  ]
