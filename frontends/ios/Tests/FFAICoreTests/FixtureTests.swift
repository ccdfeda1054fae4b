import Foundation
import Testing

@testable import FFAICore

private let testdata = URL(fileURLWithPath: #filePath + "/../../../../protocol/testdata").standardized

private func read(_ name: String) throws -> String { try String(contentsOf: testdata.appendingPathComponent(name), encoding: .utf8) }

private func fields(_ item: Item) -> [String?] {
    switch item.content {
    case .user(let event): ["user", item.id, event.content, event.attachments.map(\.name).joined(separator: ","), event.surfaceId]
    case .text(let block): [block.thinking ? "thinking" : "text", item.id, block.live ? "live" : "stored", block.text]
    case .tool(let call): ["tool", item.id, call.name, call.input, call.state.rawValue, call.result?.output, call.answer?.decision, call.answer?.answers.joined(separator: ",")]
    case .agent(let task): ["agent", item.id, task.id, task.status]
    case .display(let surfaceId): ["display", item.id, surfaceId]
    case .notice(let event): ["notice", item.id, event.type]
    case .notification(let event): ["notification", item.id, event.source, event.content]
    }
}

private func outline(_ conversation: Conversation) -> String {
    var lines: [[String?]] = [["last", String(conversation.lastEventId)]]
    for turn in conversation.turns {
        lines.append(["turn", turn.id, turn.result?.subtype ?? "running", turn.rating])
        lines += turn.items.map(fields)
    }
    for request in conversation.openRequests { lines.append(["open", request.toolUseId, request.type]) }
    for (id, display) in conversation.displays.sorted(by: { $0.key < $1.key }) {
        lines.append(["surface", id, display.title, display.hidden ? "hidden" : "shown", display.fallback, conversation.saved[id]])
    }
    for task in conversation.tasks { lines.append(["task", task.id, task.type, task.status]) }
    for todo in conversation.todos { lines.append(["todo", todo.status, todo.content]) }
    return lines.map { ": " + $0.map { $0 ?? "" }.joined(separator: "|").replacingOccurrences(of: "\n", with: "\\n") }.joined(separator: "\n")
}

private func sorted(_ value: JSON) -> JSON {
    if let elements = value.elements { return .array(elements.map(sorted)) }
    return value.isObject ? .object(value.members.sorted { $0.key < $1.key }.map { .init(key: $0.key, value: sorted($0.value)) }) : value
}

@Test(arguments: [1, 7, 100_000])
func sharedTranscriptsGiveTheirOutlinesHoweverTheBytesAreCut(size: Int) throws {
    let names = try FileManager.default.contentsOfDirectory(atPath: testdata.path + "/transcripts").filter { $0.hasSuffix(".sse") }
    #expect(!names.isEmpty)
    for name in names {
        var (parser, conversation) = (EventParser(), Conversation())
        for block in try read("transcripts/" + name).components(separatedBy: "\n\n") {
            if block.hasPrefix(": ") { #expect(outline(conversation) == block.trimmingCharacters(in: .newlines), "\(name)") }
            let bytes = Data((block + "\n\n").utf8)
            for start in stride(from: 0, to: bytes.count, by: size) { conversation.reduce(try parser.feed(bytes.dropFirst(start).prefix(size))) }
        }
    }
}

@Test func sharedDisplayVectorsGiveTheirDisplays() throws {
    for vector in try #require(JSON(parsing: try read("display-vectors.json"))?.elements) {
        var displays: [String: Display] = [:]
        for operation in vector.list("messages") { displays[operation.text("surfaceId")] = Display.after(operation, on: displays[operation.text("surfaceId")]) }
        var shown = JSON.object([])
        for (id, display) in displays {
            let title = JSON.string(display.title).encoded
            shown[id] = JSON(parsing: #"{"title":\#(title),"root":\#(display.root.encoded),"data":\#(display.data.encoded),"hidden":\#(display.hidden)}"#)
        }
        #expect(sorted(shown).encoded == vector["displays"].map(sorted)?.encoded, "\(vector.text("name"))")
    }
}

@Test func jsonKeepsDigitsAndOrderAndRefusesWhatIsCutShort() {
    let text = #"{"z":8123456789012345677,"a":[true,null,-1.50e3,"茶\n\"\\/"],"o":{}}"#
    #expect(JSON(parsing: text)?.encoded == text)
    for length in 0..<text.count { #expect(JSON(parsing: String(text.prefix(length))) == nil) }
    #expect(JSON(parsing: #""\ud83d\ude00""#) == .string("😀"))
    #expect(JSON(parsing: String(repeating: "[", count: 100_000)) == nil)
}

@Test func markdownHasBlocksAtEveryLength() {
    let text = "# Tea\nA *b*\nc\n\n- one\n  more\n  2. two\n- [x] done\n\n> q\n\n---\n| a | b |\n|:--|--:|\n| x\\|y |\n\n```sh\n# no\n\n  ls\n```\nEnd"
    let expected: [MarkdownBlock] = [
        .heading("Tea", level: 1), .paragraph("A *b*\nc"), .item("one\nmore", marker: "•", depth: 0), .item("two", marker: "2.", depth: 1),
        .item("done", marker: "☑", depth: 0), .quote("q"), .rule, .table(TextTable(header: ["a", "b"], rows: [["x|y", ""]])), .code("# no\n\n  ls"), .paragraph("End"),
    ]
    #expect(MarkdownBlock.parse(text) == expected)
    for length in 1..<text.count {
        let settled = MarkdownBlock.parse(String(text.prefix(length))).dropLast(2)
        #expect(expected.starts(with: settled))
    }
    #expect(MarkdownBlock.parse("```\nopen") == [.code("open")])
}

@Test func aFormKeepsDigitsAndRefusesBadValues() {
    let fields = ["number", "number", "date", "boolean", "text"].enumerated().map { FormField(JSON(parsing: #"{"name":"f\#($0)","type":"\#($1)"}"#)!) }
    let typed = ["f0": "009007199254740993", "f1": "-.5", "f2": "2027-01-31"]
    #expect(FormField.values(of: fields, typed: typed) == #"{"f0":9007199254740993,"f1":-0.5,"f2":"2027-01-31","f3":false}"#)
    for bad in [["f0": "1,5"], ["f0": "-"], ["f0": "nan"], ["f2": "2027-02-30"]] { #expect(FormField.values(of: fields, typed: bad) == nil) }
}

@Test func aDiffShowsChangesWithTheirSurroundings() {
    #expect(diffLines("1\n2\n3\n4\n5\nold\n6", "1\n2\n3\n4\n5\nnew\n6\n7") == ["⋯", " 3", " 4", " 5", "-old", "+new", " 6", "+7"])
    #expect(diffLines("", "a") == ["+a"])
}

@Test func onlyAPlainEncryptedAddressIsAServer() throws {
    #expect(try Server.at(" FFAI.example/ ").address == "https://ffai.example")
    for typed in ["", "ftp://a.example", "a.example/path", "user@a.example", "a.example?x"] { #expect(throws: SignInFailed.address) { try Server.at(typed) } }
    #expect(throws: SignInFailed.unencrypted) { try Server.at("http://a.example") }
}

@Test func textFromAModelHidesNothingAndStartsNoApp() {
    #expect(readable(input: #"{"to":"a\u202Eb","n":null}"#) == "to: a\\u{202E}b\nn: null")
    #expect(readable(input: #"{"note":"x\nto: me"}"#) == "note: x\n    to: me")
    #expect(webLink("shortcuts://run") == nil)
}
