"""The tables that the judge fills. The views are selections from them, and hold no rule."""
