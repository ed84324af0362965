"""The limits on a file, and why one is refused, in words for its user."""

from django.utils.translation import gettext as _

MAX_MEGABYTES = 10
MAX_BYTES = MAX_MEGABYTES * 1024 * 1024
MAX_ROWS = 100_000
MAX_COLUMNS = 200
MAX_SHEETS = 50
MAX_CELLS = 5_000_000


class UnreadableFile(ValueError):
    """A file that gives no table. Its text says why, and what to do."""


class FileTooLarge(UnreadableFile):
    """A file that is past one of the limits."""


def too_many_bytes() -> FileTooLarge:
    """Past MAX_BYTES."""
    return FileTooLarge(_("The file is larger than %(limit)d MB.") % {"limit": MAX_MEGABYTES})


def too_many_rows() -> FileTooLarge:
    """Past MAX_ROWS, in all of its sheets together."""
    return FileTooLarge(_("The file has more than %(limit)s rows.") % {"limit": f"{MAX_ROWS:,}"})


def too_many_columns() -> FileTooLarge:
    """Past MAX_COLUMNS."""
    return FileTooLarge(_("The file has more than %(limit)d columns.") % {"limit": MAX_COLUMNS})


def too_many_sheets() -> FileTooLarge:
    """Past MAX_SHEETS."""
    return FileTooLarge(_("The file has more than %(limit)d sheets.") % {"limit": MAX_SHEETS})


def too_much_inside() -> FileTooLarge:
    """Small as a file, but past the cells, the memory or the time that reading may take."""
    return FileTooLarge(
        _("The file is too large once unpacked. Copy the rows that you need into a new file.")
    )


def other_kind() -> UnreadableFile:
    """No spreadsheet at all."""
    return UnreadableFile(_("This kind of file cannot be read. Attach a CSV or XLSX file."))


def damaged() -> UnreadableFile:
    """Cut short, or not what its name says."""
    return UnreadableFile(
        _("The file is damaged. Open it in your spreadsheet program, and save it again.")
    )


def encrypted() -> UnreadableFile:
    """It needs a password."""
    return UnreadableFile(_("The file is encrypted. Save a copy that has no password."))


def empty() -> UnreadableFile:
    """Nothing, or nothing but a header."""
    return UnreadableFile(_("The file is empty: it has no rows below a header."))
