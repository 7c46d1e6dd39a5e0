"""MMSE and CDR, under the manifest's names."""

import pandas as pd

from keras_ad.cohorts.sources.ida.forms import CDR_BOXES


def mmse_scores(mmse: pd.DataFrame) -> pd.DataFrame:
    return mmse.assign(mmse=mmse["mmscore"])


def cdr_scores(cdr: pd.DataFrame) -> pd.DataFrame:
    boxes = cdr[list(CDR_BOXES)].sum(axis=1, skipna=False)
    return cdr.assign(cdr=cdr["cdglobal"], cdr_sb=cdr["cdrsb"].fillna(boxes))
