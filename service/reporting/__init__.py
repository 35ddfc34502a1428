"""The ridership report: gathered once, then put as a web page, a workbook or a message."""
