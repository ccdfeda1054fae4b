import FFAICore
import SwiftUI

struct ChatView: View {
    @State var model: ChatModel

    var body: some View {
        TranscriptView(watch: model.watch, chat: model) { model.card(for: $0) }
            .safeAreaInset(edge: .bottom) {
                VStack(alignment: .leading) {
                    Problem(joined(model.failure, model.attempt.failure, model.attaching.failure))
                    progress
                    attached
                    composer
                }
                .padding(12)
                .background(.bar)
            }
            .navigationTitle(model.session == nil ? t("New chat", "新对话") : model.title)
            .toolbar {
                if model.session != nil { Confirmed(verb: t("Delete", "删除"), question: t("Delete this conversation for good?", "永久删除此对话？")) { model.erase() } }
            }
            .whileVisible { await model.follow() }
            .whileVisible(model.watch.conversation.runningTurn?.id ?? "") { await model.loadTitle() }
    }

    /// The agent's to-do list, and what it has running or due.
    @ViewBuilder
    private var progress: some View {
        let todos = model.watch.conversation.todos
        let tasks = model.watch.conversation.openTasks
        let done = todos.filter { $0.status == "completed" }.count
        if done < todos.count + tasks.count {
            DisclosureGroup(t("Tasks", "任务") + " \(done)/\(todos.count + tasks.count)") {
                List {
                    ForEach(Array(todos.enumerated()), id: \.offset) { LabeledContent($0.element.content, value: stateName($0.element.status)) }
                    ForEach(tasks, id: \.id) { task in
                        LabeledContent(joined(task.description, stateName(task.status), shortTime(task.dueTime))) {
                            Button(t("Stop", "停止")) { model.stop(task) }.buttonStyle(.borderless)
                        }
                    }
                }
                .listStyle(.plain)
                .frame(height: 200)
            }
        }
    }

    private var attached: some View {
        ScrollView(.horizontal) {
            HStack {
                if model.attaching.busy { ProgressView() }
                ForEach(model.attached, id: \.id) { file in
                    Button(file.name, systemImage: "xmark") { model.detach(file) }.buttonStyle(.bordered).accessibilityHint(t("Remove", "移除"))
                }
            }
        }
    }

    private var composer: some View {
        HStack(alignment: .bottom) {
            AttachButton(model: model)
            TextField(t("Message", "输入消息"), text: $model.text, axis: .vertical).lineLimit(1...6).textFieldStyle(.roundedBorder).font(.body)
            if model.watch.conversation.runningTurn != nil && !model.canSend {
                Button(t("Stop", "停止"), systemImage: "stop.circle.fill") { model.stop() }.labelStyle(.iconOnly)
            } else {
                Button(t("Send", "发送"), systemImage: "arrow.up.circle.fill") { model.send() }.labelStyle(.iconOnly).disabled(!model.canSend)
            }
        }
        .font(.title)
    }
}
