import Observation

/// The card of an approval, a plan or a question.
@MainActor @Observable
public final class RequestModel {
    typealias Send = @MainActor (_ decision: String, _ reason: String, _ answers: [String]) async throws -> Void

    public let request: Event
    public let attempt = Attempt()
    public private(set) var picked: [String] = []
    /// An answer in the user's own words, or the reason for a denial.
    public var words = "" {
        didSet { if !request.multiple && !words.isEmpty { picked = [] } }
    }
    private let send: Send

    init(_ request: Event, send: @escaping Send) {
        self.request = request
        self.send = send
    }

    public var isQuestion: Bool { request.kind == "question" }

    public var plan: String? { request.kind == "plan" ? JSON(parsing: request.input)?.text("plan") : nil }

    public var heading: String {
        isQuestion ? request.question : plan != nil ? t("Go ahead with this plan?", "按此计划执行吗？") : t("Allow \(request.name)?", "允许 \(request.name) 吗？")
    }

    public var caution: String {
        switch request.name {
        case "WebFetch", "Browser_open": t("An address can carry data out, so read all of it. Allowing it for longer covers this site only.", "网址本身可能把数据带出去，请完整查看。长期允许仅对该网站有效。")
        case "Browser_click", "Browser_type": t("The agent acts with your sign-in on this site. Allowing it for longer covers this site only.", "智能体将以你在该网站的登录身份操作。长期允许仅对该网站有效。")
        case "Code_run": t("It runs in a sandbox on the server, on copies of this chat’s files. It cannot reach your computer.", "脚本在服务器的沙盒中运行，处理的是本对话文件的副本，无法访问你的电脑。")
        default: ""
        }
    }

    public var prompt: String { isQuestion ? t("In your own words", "用你自己的话回答") : t("If you deny it, say why", "如果拒绝，可说明原因") }

    public var choices: [(decision: String, label: String)] {
        if isQuestion { return [("allow", t("Answer", "回答")), ("deny", t("Skip", "跳过"))] }
        let lasting = [("always", t("Allow for this conversation", "本次对话都允许")), ("forever", t("Always allow", "始终允许"))]
        return [("allow", t("Allow", "允许")), ("deny", t("Deny", "拒绝"))] + lasting.filter { request.options.contains($0.0) }
    }

    public func toggle(_ option: String) {
        picked = picked.contains(option) ? picked.filter { $0 != option } : (request.multiple ? picked : []) + [option]
        if !request.multiple { words = "" }
    }

    public func can(_ decision: String) -> Bool { !attempt.busy && (!isQuestion || decision == "deny" || !answers.isEmpty) }

    public func decide(_ decision: String) {
        attempt { [self] in try await send(decision, decision == "deny" ? words.trimmed : "", isQuestion && decision == "allow" ? answers : []) }
    }

    private var answers: [String] { (picked + [words.trimmed]).filter { !$0.isEmpty } }
}
