"""The study report and the morning list as PDFs, and the pages that other PDFs are drawn on."""
