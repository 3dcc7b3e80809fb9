# Assignments as needles in a haystack of prose. All three levels of filler are that prose.
schema_version: 1
name: ruler
filler_corpus_path: prose.txt

templates:
  task_description: "The passage below gives several words a special magic number. Remember each number, because a question about them follows."
  assign_constant: "One of the special magic numbers for $target is: $value."
  assign_reference: "The special magic number for $target becomes the number currently assigned to $source."
  answer_prompt: "According to the passage, which special magic numbers belong to $query_variables?"
  state_assertion: "$variable is $value."
  filler_easy: "$filler_text"
  filler_medium: "$filler_text"
  filler_hard: "$filler_text"

layout:
  instruction_separator: "\n"

vocabulary:
  variable_selection: sample-without-replacement
  value_selection: random-seven-digit
  temporary_variable: temporary
  variables: [
    basket, bottle, bridge, button, camera, candle, carpet, castle, cherry, circle, cotton,
    dragon, eagle, engine, feather, finger, flower, garlic, guitar, hammer, helmet, honey,
    jacket, jungle, kitten, ladder, lemon, magnet, marble, monkey, needle, onion, pencil,
    pepper, piano, pillow, pocket, rabbit, ribbon, rocket, salmon, spider, ticket, tiger,
    tomato, tunnel, turtle, violin, wallet
  ]
