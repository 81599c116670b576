"""The works that the methods text cites, numbered in the order of citation."""

_WORKS = {
    "chen": "Chen C, Chernoff K, Karemore G, Lo P, Nielsen M, Lauze F. Novel classification using adaptive "
    "metric k-NN. 1st IEEE Workshop on Kernels and Distances for Computer Vision (ICCV), Barcelona, 2011.",
    "tomasev": "Tomašev N, Mladenić D. Hub co-occurrence modeling for robust high-dimensional kNN "
    "classification. ECML PKDD, Prague, 2013.",
    "kauppila": "Kauppila LI, et al. New indices to classify location, severity and progression of calcific "
    "lesions in the abdominal aorta: a 25-year follow-up study. Atherosclerosis 1997;132(2):245-250.",
    "shrout": "Shrout PE, Fleiss JL. Intraclass correlations: uses in assessing rater reliability. "
    "Psychological Bulletin 1979;86(2):420-428.",
    "bland": "Bland JM, Altman DG. Statistical methods for assessing agreement between two methods of "
    "clinical measurement. Lancet 1986;327(8476):307-310.",
    "cohen": "Cohen J. Weighted kappa: nominal scale agreement with provision for scaled disagreement or "
    "partial credit. Psychological Bulletin 1968;70(4):213-220.",
}


class Citations:
    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def __call__(self, key: str) -> str:
        return self._marks.setdefault(key, f"[{len(self._marks) + 1}]")

    def references(self) -> list[str]:
        """Each number is part of its text, so that it survives being pasted."""
        return [f"{mark} {_WORKS[key]}" for key, mark in self._marks.items()]
