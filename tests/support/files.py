"""Files in the formats that agencies publish."""

import io
import zipfile

import xlsxwriter


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(*sheets, **named):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        for name, rows in [*((None, rows) for rows in sheets), *named.items()]:
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
                if "=NA()" in row:
                    sheet.write_formula(number, row.index("=NA()"), "=NA()", None, "#N/A")
    return buffer.getvalue()
