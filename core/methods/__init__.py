"""The clustering methods. To add one, write its file and name it in `METHODS`."""

from .base import Method
from .cfgwc import CFGWC
from .cpfcm import CPFCM
from .dpfcm import DPFCM
from .fcm import FCM
from .fgwc import FGWC
from .iifc import IIFC
from .ipfgwc import IPFGWC
from .mipfgwc import MIPFGWC
from .ne import NE
from .pfcm import PFCM
from .possibilistic import Possibilistic
from .sfcm import SFCM

METHODS: dict[str, type[Method]] = {
    method.id: method
    for method in (
        FCM,
        PFCM,
        DPFCM,
        Possibilistic,
        CPFCM,
        IIFC,
        SFCM,
        FGWC,
        NE,
        CFGWC,
        IPFGWC,
        MIPFGWC,
    )
}
