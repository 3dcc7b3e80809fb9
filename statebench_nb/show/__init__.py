from .sentences import *
