"""What ADNI and AIBL share: both come from LONI's Image and Data Archive (IDA).

Within the readers `subject` is the RID, which every table has. A study's own ID takes its place
only in `as_found`, so tables of two studies must never meet before that.
"""
