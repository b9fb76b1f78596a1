# Home world. Rooms that lie side by side on the map have a door between them; north is up.
map:
  - [living room, garden]
  - [bedroom, kitchen]

rooms:
  living room:
    descriptions:
      - A worn sofa faces a flickering screen.
      - Cushions and a remote lie about on the rug.
      - This is the living room, with a lamp and a tv.
    needs: {bored: watch tv}
  garden:
    descriptions:
      - Wind moves the grass under an open sky.
      - Two wheels lean on a fence among the roses.
      - This is the garden, with a shed and a bike.
    needs: {unfit: exercise bike}
  kitchen:
    descriptions:
      - A kettle hums beside the warm stove.
      - Pots hang over a bowl of ripe fruit.
      - This is the kitchen, with a sink and an apple.
    needs: {hungry: eat apple}
  bedroom:
    descriptions:
      - Heavy curtains keep the daylight off the pillows.
      - A clock ticks near some soft blankets.
      - This is the bedroom, with a wardrobe and a bed.
    needs: {sleepy: sleep bed}

quest: You are not {denied} but {need}.
