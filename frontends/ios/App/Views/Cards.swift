import FFAICore
import SwiftUI

struct ToolCard: View {
    let call: ToolCall

    var body: some View {
        Panel {
            DisclosureGroup {
                Code(readable(input: call.input))
                Code(call.result?.output ?? "")
            } label: {
                LabeledContent(call.name, value: stateName(call.state.rawValue))
            }
            Note(call.answer?.answers.joined(separator: ", ") ?? "")
            FileButtons(files: call.result?.files ?? [])
        }
    }
}

struct RequestCard: View {
    @State var model: RequestModel

    var body: some View {
        Panel {
            Note(model.request.description)
            Heading(model.heading)
            if model.isQuestion {
                ForEach(model.request.options, id: \.self) { option in
                    Toggle(option, isOn: Binding(get: { model.picked.contains(option) }, set: { _ in model.toggle(option) })).toggleStyle(.button)
                }
            } else if let plan = model.plan {
                MarkdownView(text: plan)
            } else {
                Code(readable(input: model.request.input))
                Note(model.caution)
            }
            TextField(model.prompt, text: $model.words, axis: .vertical).textFieldStyle(.roundedBorder)
            Flowing {
                ForEach(model.choices, id: \.decision) { choice in
                    Button(choice.label) { model.decide(choice.decision) }.buttonStyle(.bordered).disabled(!model.can(choice.decision))
                }
            }
            Problem(model.attempt.failure)
        }
    }
}

struct DisplayCard: View {
    let surfaceId: String
    let display: Display
    let saved: String?
    let chat: ChatModel

    var body: some View {
        Panel {
            HStack {
                Heading(display.title)
                Spacer()
                if let saved { NavigationLink(t("In the library", "已在资料库"), value: Page.artifact(id: saved)) }
                Button(t("Save", "保存")) { chat.save(display: surfaceId) }
            }
            ComponentView(component: display.component, host: chat.host(of: surfaceId))
        }
    }
}

/// Side by side if there is room.
struct Flowing<Content: View>: View {
    @ViewBuilder let content: Content

    var body: some View {
        ViewThatFits(in: .horizontal) {
            HStack { content }
            VStack(alignment: .leading) { content }
        }
    }
}
