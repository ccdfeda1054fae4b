import Foundation

let chinese = Locale.preferredLanguages.first { $0.hasPrefix("zh") || $0.hasPrefix("en") }?.hasPrefix("zh") ?? false

/// A text in the phone's language.
public func t(_ english: String, _ simplifiedChinese: String) -> String { chinese ? simplifiedChinese : english }

public func joined(_ parts: String..., by separator: String = " · ") -> String { parts.filter { !$0.isEmpty }.joined(separator: separator) }

/// What the user agrees to must read as it runs, so characters that hide or reorder text are spelled out.
func literal(_ text: String) -> String {
    text.unicodeScalars.map { $0.properties.generalCategory == .format && $0 != "\u{200D}" ? $0.escaped(asASCII: true) : String($0) }.joined()
}

/// A call's input, with a line for each argument.
public func readable(input: String) -> String {
    guard let fields = JSON(parsing: input), fields.isObject else { return literal(input) }
    let lines = fields.members.map { $0.key + ": " + ($0.value == .null ? "null" : $0.value.plain) }
    // Indenting keeps a value's own lines from passing for other fields.
    return literal(lines.map { $0.split(omittingEmptySubsequences: false, whereSeparator: \.isNewline).joined(separator: "\n    ") }.joined(separator: "\n"))
}

public func stateName(_ state: String) -> String {
    switch state {
    case "queued", "pending": t("Queued", "排队中")
    case "running", "in_progress": t("Running", "进行中")
    case "waiting", "waiting_approval": t("Waiting for you", "等你处理")
    case "paused": t("Paused", "已暂停")
    case "done", "completed": t("Done", "已完成")
    case "failed", "error": t("Failed", "失败")
    case "denied": t("Denied", "已拒绝")
    case "stopped", "cancelled": t("Stopped", "已停止")
    case "interrupted": t("Interrupted", "已中断")
    default: ""
    }
}

func date(_ timestamp: String?) -> Date? { timestamp.flatMap { try? Date.ISO8601FormatStyle().parse($0.prefix(19) + "Z") } }

public func shortTime(_ timestamp: String?) -> String { date(timestamp)?.formatted(date: .numeric, time: .shortened) ?? "" }

extension Event {
    public var noticeText: String {
        switch type {
        case "failover": t("\(to) took over from \(from).", "\(to) 已接替 \(from)。")
        case "mode_changed": joined(t("The mode changed", "模式已更改"), planMode ? t("Planning", "规划中") : permissionMode)
        case "paused": kind == "device" ? t("Waiting for your device.", "正在等待你的设备。") : joined(t("Paused", "已暂停"), reason)
        case "sent_back": joined(t("\(name) sent the answer back", "\(name) 退回了回答"), reason)
        default: t("Earlier messages were summarised.", "较早的消息已被总结。")
        }
    }
}

extension Turn {
    /// Empty after a whole answer.
    public var status: String {
        guard let result else { return tools.contains { $0.question != nil } ? stateName("waiting") : t("Working…", "正在处理…") }
        return joined(stateName(result.subtype), result.error, result.stopReason.isEmpty ? "" : t("The answer is incomplete", "回答不完整"), result.warning)
    }
}

extension StringProtocol {
    var trimmed: String { trimmingCharacters(in: .whitespacesAndNewlines) }
}

extension String {
    var lines: [String] { isEmpty ? [] : split(omittingEmptySubsequences: false) { $0 == "\n" || $0 == "\r\n" }.map(String.init) }

    func or(_ fallback: String) -> String { isEmpty ? fallback : self }

    /// The server's limits count code points.
    func cut(to length: Int) -> String { String(UnicodeScalarView(unicodeScalars.prefix(length))) }
}
