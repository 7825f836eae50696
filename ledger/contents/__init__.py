"""What is inside wheels, zips and tarballs: members, soundness and differences."""
