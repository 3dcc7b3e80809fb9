# Assignments as settings of a panel of lights.
schema_version: 1
name: status-lights

templates:
  task_description: "Carry out these steps and report the color that each light ends up showing."
  assign_constant: "Set $target to $value."
  assign_reference: "Set $target to the color currently displayed by $source."
  answer_prompt: "Final light colors:"
  state_assertion: "$variable displays $value."
  filler_easy: "$filler_dots"
  filler_medium: "Unrelated maintenance note $filler_index."
  filler_hard: "Archived note, not an instruction: $variable previously displayed $value."

layout:
  instruction_separator: " "

vocabulary:
  temporary_variable: buffer light
  variables: [
    light A, light B, light C, light D, light E, light F, light G, light H, light I, light J,
    light K, light L, light M, light N, light O, light P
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
