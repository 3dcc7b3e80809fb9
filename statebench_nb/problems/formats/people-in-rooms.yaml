# Assignments as people moving about.
schema_version: 1
name: people-in-rooms

templates:
  task_description: "Follow these people as they move and report where each one ends up."
  assign_constant: "$target enters the $value."
  assign_reference: "$target moves to $source's current location."
  answer_prompt: "Final locations:"
  state_assertion: "$variable is in the $value."
  filler_easy: "$filler_dots"
  filler_medium: "Unrelated background note $filler_index."
  filler_hard: "Archived note, not a movement: $variable was previously in the $value."

layout:
  instruction_separator: " "

vocabulary:
  temporary_variable: Sam
  variables: [
    Anna, Ben, Clara, Daniel, Emma, Felix, George, Hannah, Isaac, Julia, Kevin, Laura, Martin,
    Nina, Oscar, Paul
  ]
  values: [
    kitchen, bedroom, bathroom, hall, office, garden, garage, attic, basement, library, study,
    lounge, porch, yard, shed, cellar, gym, pool, lobby, studio, classroom, museum, church,
    temple, mosque, castle, palace, prison, hospital, school, college, bank, market, mall,
    store, shop, cafe, restaurant, pub, hotel, hostel, cabin, cottage, tent, hut, farm, orchard,
    meadow, forest, park, playground, stadium, arena, rink, zoo, circus, station, airport,
    harbor, dock, factory, mine, quarry, tunnel, cave, bridge, elevator, cockpit, bus, train,
    ferry, taxi, truck, van, boat, ship, plaza, square, alley, street, avenue, embassy,
    courthouse, senate, monastery, cathedral, shrine, fort, camp, ranch, lodge, inn, tavern,
    diner, deli, supermarket, bookstore, spa, auditorium, nursery
  ]
