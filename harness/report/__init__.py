"""Tables, figures and the page, from stored results alone. Nothing here imports torch."""

from .model.table import Table
from .tables.terminal import print_table
from .writing import compare, write_report

__all__ = ["Table", "compare", "print_table", "write_report"]
