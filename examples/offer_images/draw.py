"""Draw the two images of offer_task.py: a coin with a plus sign, and one with a minus sign."""

from pathlib import Path

from PIL import Image, ImageDraw

SIGN_COLOUR = "#1B2029"
HORIZONTAL_BAR = (280, 456, 744, 568)
VERTICAL_BAR = (456, 280, 568, 744)


def draw_coin(file_name, colour, bars):
    image = Image.new("RGBA", (1024, 1024))
    canvas = ImageDraw.Draw(image)
    canvas.circle((512, 512), 500, fill=colour)
    canvas.circle((512, 512), 430, outline=SIGN_COLOUR, width=20)
    for bar in bars:
        canvas.rounded_rectangle(bar, radius=30, fill=SIGN_COLOUR)
    # Downsampling smooths the edges.
    image.reduce(4).save(Path(__file__).with_name(file_name), optimize=True)


if __name__ == "__main__":
    draw_coin("gain.png", "#F0E442", [HORIZONTAL_BAR, VERTICAL_BAR])
    draw_coin("loss.png", "#9AA4B2", [HORIZONTAL_BAR])
