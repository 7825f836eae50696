"""GitHub: releases, and the uploads of Actions runs."""
