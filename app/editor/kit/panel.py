"""What the window asks of a panel, or of a page on its right-hand side."""


class Panel:
    width_share = 0
    """For a page that needs a wider column than the others: how many per cent of the window."""
    wants_room = False
    """For a tab that needs a tall panel."""

    @property
    def width(self) -> int:
        """What it needs of its column, or 0 if the usual width will do."""
        return 0

    def height_within(self, room: int) -> int:
        """What it needs of that much room. A panel that takes whatever is left is not asked."""
        return 0

    @property
    def is_in_use(self) -> bool:
        """Whether it stays when the panels are put away."""
        return False

    def resize(self, width: int, height: int) -> None:
        """Most widgets fill their room by themselves."""

    def update(self) -> bool:
        """Called once a frame. True asks for another frame soon."""
        return False
