# Assignments as coats of paint.
schema_version: 1
name: cube-painting

templates:
  task_description: "Carry out these steps and report the color that each cube ends with."
  assign_constant: "Paint $target $value."
  assign_reference: "Paint $target the same color as $source."
  answer_prompt: "Final colors:"
  state_assertion: "$variable is $value."
  filler_easy: "$filler_dots"
  filler_medium: "Unrelated catalog note $filler_index."
  filler_hard: "Archived note, not an instruction: $variable was once $value."

layout:
  instruction_separator: " "

vocabulary:
  temporary_variable: mixing cube
  variables: [
    cube 1, cube 2, cube 3, cube 4, cube 5, cube 6, cube 7, cube 8, cube 9, cube 10, cube 11,
    cube 12, cube 13, cube 14, cube 15, cube 16
  ]
  values: [
    red, blue, green, yellow, black, white, orange, purple, brown, pink, gray, gold, silver,
    violet, cyan, magenta, teal, navy, olive, lime, amber, coral, cream, ivory, beige, tan,
    rose, ruby, jade, plum, peach, lemon, mint, rust, sand, sky, sage, moss, fern, forest,
    grass, leaf, apple, berry, grape, mango, banana, carrot, pumpkin, tomato, pepper, ginger,
    cinnamon, coffee, chocolate, cocoa, caramel, vanilla, butter, milk, almond, hazel, oak,
    maple, cedar, clay, stone, granite, marble, chalk, coal, carbon, iron, brass, nickel,
    platinum, chrome, lead, zinc, ice, cloud, fog, storm, ocean, lagoon, glacier, sunset, dawn,
    dusk, flame, fire, lava, blood, poppy, tulip, iris, daisy, heather, straw, indigo
  ]
