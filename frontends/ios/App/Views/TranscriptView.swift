import FFAICore
import SwiftUI

/// A task's transcript has no `chat`, and so no controls but its requests.
struct TranscriptView: View {
    let watch: Watch
    var chat: ChatModel?
    let card: @MainActor (Event) -> RequestModel

    var body: some View {
        ScrollView {
            LazyVStack(alignment: .leading, spacing: 12) {
                ForEach(watch.conversation.turns) { turn in
                    ForEach(turn.items) { view(of: $0).id(turn.id + $0.id) }
                    Note(turn.status)
                    if let chat, turn.result != nil, !turn.answer.isEmpty { TurnActions(turn: turn, chat: chat) }
                }
                if let chat { ForEach(chat.unsent) { UnsentView(message: $0, chat: chat) } }
            }
            .padding()
        }
        .defaultScrollAnchor(.bottom)
        .scrollDismissesKeyboard(.interactively)
        .safeAreaInset(edge: .top) {
            if watch.link == .reconnecting { Text(t("Reconnecting…", "正在重新连接…")).font(.caption).frame(maxWidth: .infinity).background(.bar) }
        }
    }

    @ViewBuilder
    private func view(of item: Item) -> some View {
        switch item.content {
        case .user(let event): Bubble(text: event.content, files: event.attachments)
        case .text(let block):
            if block.thinking { DisclosureGroup(t("Thinking", "思考过程")) { Note(block.text) } } else { MarkdownView(text: block.text) }
        case .tool(let call):
            if let request = call.question { RequestCard(model: card(request)).id(request.eventId) } else { ToolCard(call: call) }
        case .display(let id):
            if let display = watch.conversation.displays[id], !display.hidden {
                if let chat { DisplayCard(surfaceId: id, display: display, saved: watch.conversation.saved[id], chat: chat) } else { Code(display.fallback) }
            }
        case .agent(let task):
            Panel {
                Heading(task.description)
                Note(joined(t("Sub-agent", "子智能体"), stateName(task.status), task.activity))
            }
        case .notice(let event): Note(event.noticeText)
        case .notification(let event): Panel { Note(joined(event.name, event.content)) }
        }
    }
}

private struct Bubble: View {
    let text: String
    var note = ""
    var files: [ChatFile] = []

    var body: some View {
        VStack(alignment: .trailing) {
            if !text.isEmpty { Text(text).textSelection(.enabled).padding(10).background(Color.accentColor.opacity(0.15), in: RoundedRectangle(cornerRadius: 16)) }
            FileButtons(files: files)
            Note(note)
        }
        .frame(maxWidth: .infinity, alignment: .trailing)
        .padding(.leading, 40)
    }
}

private struct UnsentView: View {
    let message: Unsent
    let chat: ChatModel

    var body: some View {
        Bubble(text: message.text, note: message.refusal == nil ? t("Waiting to be sent", "等待发送") : "")
        if let refusal = message.refusal {
            HStack {
                Problem(refusal)
                Button(t("Try again", "重试")) { chat.retry(message) }
                Button(t("Discard", "放弃"), role: .destructive) { chat.discard(message) }
            }
        }
    }
}

private struct TurnActions: View {
    let turn: Turn
    let chat: ChatModel

    var body: some View {
        HStack(spacing: 24) {
            Button(t("Copy", "复制"), systemImage: "doc.on.doc") { chat.copy(turn) }
            Button(t("Good answer", "回答得好"), systemImage: turn.rating == "up" ? "hand.thumbsup.fill" : "hand.thumbsup") { chat.rate(turn, "up") }
            Button(t("Bad answer", "回答得不好"), systemImage: turn.rating == "down" ? "hand.thumbsdown.fill" : "hand.thumbsdown") { chat.rate(turn, "down") }
        }
        .labelStyle(.iconOnly)
    }
}
