"""The training view: what is measured of a run, and the cards that show it. It knows no toolkit."""
