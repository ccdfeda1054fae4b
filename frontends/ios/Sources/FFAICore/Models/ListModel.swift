import Observation

/// A tab's conversations, notifications, tasks or artifacts.
@MainActor @Observable
public final class ListModel {
    public struct Row: Identifiable {
        public let id, title, note: String
        public let urgent: Bool
        public let open: @MainActor () -> Void
    }

    public let area: Area
    public var query = ""
    public private(set) var failure = ""
    private var loaded: (rows: [Row], query: String, next: String)?
    private let client: Client

    public init(client: Client, area: Area) {
        self.client = client
        self.area = area
    }

    public var searchable: Bool { area == .chats || area == .library }
    public var hasMore: Bool { loaded?.next.isEmpty == false }
    public var isEmpty: Bool { loaded != nil && rows.isEmpty }

    /// Conversations with something unsent come first, even when the server is away.
    public var rows: [Row] {
        let unsent = area == .chats ? client.outbox.unsent.map { row($0.thread, $0.text, t("Not sent yet", "尚未发送"), true, .chat(thread: $0.thread)) } : []
        var seen = Set<String>()
        return (unsent + (loaded?.rows ?? [])).filter { seen.insert($0.id).inserted }
    }

    /// Changes when the list should be loaded again.
    public var version: String { "\(client.outbox.unsent.count) \(client.navigation.pages.count) \(query)" }

    public func startChat() { client.navigation.open(.chat(thread: newDraft())) }

    public func load(more: Bool = false) async {
        let (wanted, before) = (query, more && loaded?.query == query ? loaded : nil)
        failure = await failureOf {
            // Typing cancels this before it asks.
            if wanted != loaded?.query ?? "" { try await Task.sleep(for: .milliseconds(250)) }
            let (rows, next) = try await page(wanted.cut(to: 200), before?.next ?? "")
            if wanted == query { loaded = ((before?.rows ?? []) + rows, wanted, next) }
        }
    }

    private func page(_ query: String, _ token: String) async throws -> ([Row], next: String) {
        switch area {
        case .chats:
            let page = try await client.server.call(QueryengineAPI.QueryEngineService.listSessions, .init(query: query, pageToken: token))
            return (page.sessions.map { row($0.id, $0.title, joined(stateName($0.status), $0.project, shortTime($0.updateTime)), $0.status == "waiting", .chat(thread: $0.id)) }, page.nextPageToken)
        case .tasks:
            let page = try await client.server.call(OrchestratorAPI.EmployeeTaskService.listTasks, .init(pageToken: token))
            return (page.tasks.map { row($0.id, $0.title, joined(stateName($0.state), $0.employee, shortTime($0.createTime)), $0.state == "waiting_approval", .task(id: $0.id)) }, page.nextPageToken)
        case .library:
            let page = try await client.server.call(StorageAPI.StorageService.listArtifacts, .init(query: query, pageToken: token))
            return (page.artifacts.map { row($0.id, $0.title, joined($0.tags.joined(separator: ", "), shortTime($0.createTime)), false, .artifact(id: $0.id)) }, page.nextPageToken)
        case .inbox:
            let page = try await client.server.call(InboxAPI.NotificationService.listNotifications, .init(pageToken: token))
            return (page.notifications.map(row), page.nextPageToken)
        case .settings: return ([], "")
        }
    }

    private func row(_ id: String, _ title: String, _ note: String, _ urgent: Bool, _ page: Page) -> Row {
        Row(id: id, title: title.or(t("Untitled", "未命名")), note: note, urgent: urgent) { [client] in client.navigation.open(page) }
    }

    private func row(for notice: InboxAPI.Notification) -> Row {
        let kind = kindName(notice.kind)
        let state = notice.waiting ? stateName("waiting") : notice.read ? "" : t("Unread", "未读")
        let title = notice.arguments["title"] ?? notice.arguments["text"] ?? ""
        return Row(id: notice.id, title: title.or(kind), note: joined(state, kind, shortTime(notice.createTime)), urgent: !notice.read) { [client] in client.open(notice) }
    }
}

private func kindName(_ kind: String) -> String {
    if kind.hasSuffix("_approval") || kind == "held_call" || kind == "business_reminder" { return t("Approval", "审批") }
    if kind.hasSuffix("_ended") || kind == "schedule_ran" { return t("Finished work", "工作已结束") }
    return kind == "question" ? t("Question", "提问") : t("Update", "动态")
}
