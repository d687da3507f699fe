from .clocks import time_limit as time_limit
from .files import clean_path as clean_path
from .files import viewable_type as viewable_type
from .jsonio import parse_json as parse_json
from .secrets import hide_credentials as hide_credentials
from .sse import server_events as server_events
from .text import DecodedText as DecodedText
from .text import decode_file as decode_file
