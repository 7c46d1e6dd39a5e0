"""The second-opinion page: upload a scan, see the answer, review the confident ones."""
