"""The paper's experiment grid, and the HTML report."""
