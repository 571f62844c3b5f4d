"""One colour for each state, from Okabe and Ito's palette for colour-blind readers."""

COLOURS = {
    "painful": "#c2410c",
    "strained": "#e69f00",
    "tired": "#cc79a7",
    "neutral": "#d5d9df",
    "happy": "#009e73",
    "sad": "#0072b2",
    "surprised": "#8ccbf0",
    "angry": "#2b2b33",
}
DISCOMFORT_COLOUR = "#f4b393"  # A tint of the colour of pain.
DARK = ("painful", "happy", "sad", "angry")  # These take white lettering.
