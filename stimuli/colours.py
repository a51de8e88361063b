"""The colours that all screens share."""

BACKGROUND_COLOUR = "#1B2029"
FOREGROUND_COLOUR = "#F2F4F7"
MUTED_COLOUR = "#9AA4B2"
PANEL_COLOUR = "#323B4A"
SUCCESS_COLOUR = "#5FD3A6"
ERROR_COLOUR = "#F0524A"

# Okabe and Ito's palette, whose colours are distinguishable with colour blindness.
PALETTE = ("#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#F0E442", "#0072B2", "#D55E00")
