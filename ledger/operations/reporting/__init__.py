"""The parts of `report`: what the page says, its charts, and its HTML."""
