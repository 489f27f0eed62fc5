"""What the window remembers of its user from one study to the next."""

from qtpy.QtCore import QSettings


def preferences() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "napari-ibd", "window")
