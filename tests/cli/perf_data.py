"""Takes a perf.data apart, and writes it again: as a pipe, compressed, or big-endian."""
import struct

SAMPLE, MMAP2, ATTR, TRACING_DATA, ROUND, UPDATE, FEATURE = 9, 10, 64, 66, 68, 78, 80
DEFERRED, COMPRESSED, COMPRESSED2 = 22, 81, 83
(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, USER_REGISTERS,
 USER_STACK, WEIGHT, DATA_SOURCE, IDENTIFIER) = (1 << bit for bit in range(17))

# What follows a record's header, up to its text. Others are left out.
RECORDS = {1: "IIQQQ", 2: "QQ", 3: "II", 4: "IIIIQ", 5: "QQQ", 6: "QQQ", 7: "IIIIQ",
           MMAP2: "IIQQQIIQQII", 13: "Q", 17: "QIHH", DEFERRED: "QQ", SAMPLE: "", ROUND: ""}
ATTR_FIELDS = "IIQQQQ8sIIQQQQIiQIHHIIQ"
ZSTD_START = bytes.fromhex("28b52ffd0038")


class Turner:
    """Reads little-endian fields, and writes them in the order that is wanted."""

    def __init__(self, content, order):
        self.content, self.order, self.out = content, order, bytearray()

    def take(self, layout):
        values = struct.unpack_from("<" + layout, self.content, len(self.out))
        self.out += struct.pack(self.order + layout, *values)
        return values

    def count(self, layout="Q"):
        return self.take(layout)[0]

    def words(self, count):
        self.take(f"{count}Q")

    def string(self):
        self.take(f"{self.count('I')}s")

    def bit_fields(self, widths):
        value, = struct.unpack_from("<Q", self.content, len(self.out))
        if self.order == ">":
            digits, fields = f"{value:064b}", ""
            for width in widths + [1] * (64 - sum(widths)):
                digits, fields = digits[:-width], fields + digits[-width:]
            value = int(fields, 2)
        self.out += struct.pack(self.order + "Q", value)

    def attr(self, size):
        end = len(self.out) + size
        for field in ATTR_FIELDS.replace("8s", "*"):
            if len(self.out) < end:
                self.bit_fields([1] * 15 + [2]) if field == "*" else self.take(field)

    def identity(self, fields):
        for bit, layout in (TID, "II"), (TIME, "Q"), (ADDR, "Q"), (ID, "Q"), (STREAM_ID, "Q"), \
                (CPU, "II"):
            self.take(layout if fields & bit else "")

    def sample(self, attr):
        fields, read_format = struct.unpack_from("<QQ", attr, 24)
        self.words(bin(fields & (IDENTIFIER | IP)).count("1"))
        self.identity(fields)
        self.words(1 if fields & PERIOD else 0)
        if fields & READ:
            members = self.count() if read_format & 8 else 1
            self.words(bin(read_format & 3).count("1") +
                       members * (1 + bin(read_format & 20).count("1")))
        if fields & CALLCHAIN:
            self.words(self.count())
        if fields & RAW:
            self.string()
        if fields & BRANCHES:
            count = self.count()
            self.words(struct.unpack_from("<Q", attr, 72)[0] >> 17 & 1)
            for _ in range(count):
                self.words(2)
                self.bit_fields([1, 1, 1, 1, 16, 4, 2, 4, 3])
        self.words((len(self.content) - len(self.out)) // 8)

    def feature(self, number):
        if number in (3, 4, 5, 6, 8):
            self.string()
        elif number == 2:
            while len(self.out) < len(self.content):
                self.take(f"{self.take('IHHI')[2] - 12}s")
        elif number in (11, 17):
            for _ in range(self.count("I")):
                self.string()
                self.take("II" if number == 17 else "")
        elif number == 12:
            count, size = self.take("II")
            for _ in range(count):
                self.attr(size)
                ids = self.count("I")
                self.string()
                self.words(ids)
        else:
            self.take({1: "", 7: "II", 10: "Q", 15: "", 21: "QQ", 24: "Q"}[number])

    def rest(self):
        return bytes(self.out) + self.content[len(self.out):]


class PerfData:
    """From an uncompressed file. `order` is that of struct, for all that it writes."""

    def __init__(self, content, order="<"):
        self.order, self.events, self.records, self.features = order, [], [], {}
        stride, attrs, attrs_size, at, data_size = struct.unpack_from("<5Q", content, 16)
        for end in range(attrs + stride, attrs + attrs_size + 1, stride):
            start, size = struct.unpack_from("<QQ", content, end - 16)
            self.events.append((content[end - stride:end - 16],
                                struct.unpack_from(f"<{size // 8}Q", content, start)))
        end = at + data_size
        while at < end:
            kind, misc, size = struct.unpack_from("<IHH", content, at)
            if kind in RECORDS:
                self.records.append((kind, misc, content[at + 8:at + size]))
            at += size
        bitmap = int.from_bytes(content[72:104], "little")
        for index, number in enumerate(bit for bit in range(256) if bitmap >> bit & 1):
            start, size = struct.unpack_from("<QQ", content, end + 16 * index)
            if number in (1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 15, 17, 21):
                self.features[number] = content[start:start + size]

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def turned(self, content, method, *arguments):
        turner = Turner(content, self.order)
        method(turner, *arguments)
        return turner.rest()

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def attr_of(self, kind, body):
        fields, = struct.unpack_from("<Q", self.events[0][0], 24)
        if kind == SAMPLE:
            at = 0 if fields & IDENTIFIER else bin(fields & (IP | TID | TIME | ADDR)).count("1")
        else:
            at = -1 if fields & IDENTIFIER else -1 - bin(fields & (STREAM_ID | CPU)).count("1")
        number = int.from_bytes(body[8 * at:][:8], "little")
        return next((attr for attr, ids in self.events if number in ids), self.events[0][0])

    def encode(self, kind, misc, body):
        attr, turner = self.attr_of(kind, body), Turner(body, self.order)
        fields, _, flags = struct.unpack_from("<QQQ", attr, 24)
        turner.take("IIQQQ24sII" if kind == MMAP2 and misc & 0x4000 else RECORDS[kind])
        if kind == DEFERRED:
            turner.words(struct.unpack_from("<Q", body, 8)[0])
        if kind == SAMPLE:
            turner.sample(attr)
        elif kind != ROUND and flags >> 18 & 1:
            fields &= TID | TIME | ID | STREAM_ID | CPU | IDENTIFIER
            turner.take(f"{len(body) - len(turner.out) - 8 * bin(fields).count('1')}s")
            turner.identity(fields)
            turner.words(1 if fields & IDENTIFIER else 0)
        return self.record(kind, turner.rest(), misc)

    def data(self):
        return b"".join(self.encode(*record) for record in self.records)

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def as_file(self, bitmap_word="Q"):
        ids = attrs = table = sections = b""
        for attr, own in self.events:
            attrs += self.turned(attr, Turner.attr, len(attr))
            attrs += self.pack("QQ", 104 + len(ids), 8 * len(own))
            ids += self.pack(f"{len(own)}Q", *own)
        data, start = self.data(), 104 + len(ids) + len(attrs)
        for number, content in self.features.items():
            at = start + len(data) + 16 * len(self.features) + len(sections)
            table += self.pack("QQ", at, len(content))
            sections += self.turned(content, Turner.feature, number)
        bitmap = sum(1 << number for number in self.features).to_bytes(32, "little")
        header = self.pack("8Q", 104, len(attrs) // len(self.events), 104 + len(ids), len(attrs),
                           start, len(data), 0, 0)
        header += self.turned(bitmap, Turner.take, {"Q": "4Q", "I": "8I"}[bitmap_word])
        return self.magic() + header + ids + attrs + data + table + sections

    def attr_record(self, index):
        attr, ids = self.events[index]
        return self.record(ATTR, self.turned(attr, Turner.attr, len(attr)) +
                           self.pack(f"{len(ids)}Q", *ids))

    def feature_records(self):
        out = b""
        for number, content in self.features.items():
            if number == 1:
                content += bytes(-len(content) % 8)
                out += self.record(TRACING_DATA, self.pack("II", len(content), 0)) + content
            elif number != 2:
                out += self.record(FEATURE, self.pack("Q", number) +
                                   self.turned(content, Turner.feature, number))
        return out

    def pipe_header(self):
        return self.magic() + self.pack("Q", 16)

    def compressed(self, stream, kind):
        """Records of a zstd stream, which inner records straddle."""
        out = self.record(FEATURE, self.pack("Q5I", 27, 0, 1, 1, 1, 1 << 20))
        for at in range(0, len(stream), 1001):
            piece = stream[at:at + 1001]
            if kind == COMPRESSED2:
                piece = self.pack("Q", len(piece)) + piece + bytes(-len(piece) % 8)
            out += self.record(kind, piece)
        return out

    def as_pipe(self, compression=None):
        data = self.data()
        if compression:
            blocks = (data[at:at + 777] for at in range(0, len(data), 777))
            data = self.compressed(ZSTD_START + b"".join(
                (len(block) << 3).to_bytes(3, "little") + block for block in blocks), compression)
        attrs = b"".join(map(self.attr_record, range(len(self.events))))
        return self.pipe_header() + attrs + self.feature_records() + data
