"""Tables, figures and the page, from stored results alone. Nothing here imports torch."""

from .formats.terminal import print_table
from .table import Table
from .writing import compare, write_report

__all__ = ["Table", "compare", "print_table", "write_report"]
