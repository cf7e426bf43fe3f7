"""The clustering methods. To add one, write its file and name it in `METHODS`."""

from .base import Method
from .cpfcm import CPFCM
from .dpfcm import DPFCM
from .fcm import FCM
from .iifc import IIFC
from .pfcm import PFCM

METHODS: dict[str, type[Method]] = {method.id: method for method in (FCM, PFCM, DPFCM, IIFC, CPFCM)}
