"""What the header of a program says, and a digest of it that code signing does not change."""
