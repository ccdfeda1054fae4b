import FFAICore
import SwiftUI

struct ComponentView: View {
    let component: Component
    let host: DisplayHost

    var body: some View {
        VStack(alignment: .leading, spacing: 8) {
            Heading(component.title)
            switch component.kind {
            case .column(let children): ForEach(children) { ComponentView(component: $0, host: host) }
            case .row(let children): Flowing { ForEach(children) { ComponentView(component: $0, host: host) } }
            case let .text(text, style): styled(text, style)
            case .table(let table): TableView(table: table)
            case let .chart(table, spec): ChartView(component: component, table: table, spec: spec, host: host)
            case let .form(fields, label): FormView(fields: fields, label: label) { host.act?(component.id, $0) }.disabled(host.act == nil)
            case .button(let label): Button(label) { host.act?(component.id, "") }.buttonStyle(.bordered).disabled(host.act == nil)
            case let .diff(before, after): DiffView(before: before, after: after)
            case let .fileLink(id, label): NavigationLink(value: Page.artifact(id: id)) { Label(label, systemImage: "doc") }
            }
        }
    }

    @ViewBuilder
    private func styled(_ text: String, _ style: String) -> some View {
        switch style {
        case "heading": Heading(text)
        case "caption": Note(text)
        case "code": Code(text)
        case "markdown": MarkdownView(text: text)
        default: Text(text)
        }
    }
}

private struct ChartView: View {
    let component: Component
    let table: TextTable
    let spec: JSON
    let host: DisplayHost
    @State private var picture: UIImage?
    @State private var failure = ""
    /// What the picture shows, so that scrolling back to it asks for nothing.
    @State private var drawn: [AnyHashable] = []

    private var content: [AnyHashable] { [table, spec] }

    var body: some View {
        VStack(alignment: .leading) {
            if let picture {
                Image(uiImage: picture).resizable().scaledToFit().background(.white).accessibilityLabel(joined(t("Chart", "图表"), component.title))
            } else {
                Note(failure)
                TableView(table: table)
            }
        }
        .whileVisible(content) {
            guard drawn != content else { return }
            (picture, drawn) = (nil, [])
            failure = await failureOf {
                picture = UIImage(data: try await host.chart(at: component.id))
                drawn = content
            }
        }
    }
}

private struct DiffView: View {
    let before: String
    let after: String
    @State private var lines: [String] = []

    var body: some View {
        Gradual(count: lines.count, step: 100) { limit in
            VStack(spacing: 0) {
                ForEach(Array(lines.prefix(limit).enumerated()), id: \.offset) { _, line in
                    Text(line).font(.footnote.monospaced()).frame(maxWidth: .infinity, alignment: .leading).background(tint(line).opacity(0.2))
                }
            }
        }
        .task(id: [before, after]) { lines = await Task.detached { [before, after] in diffLines(before, after) }.value }
    }

    private func tint(_ line: String) -> Color { line.hasPrefix("+") ? .green : line.hasPrefix("-") ? .red : .clear }
}

private struct FormView: View {
    let fields: [FormField]
    let label: String
    let submit: @MainActor (_ values: String) -> Void
    @State private var typed: [String: String] = [:]

    var body: some View {
        let values = FormField.values(of: fields, typed: typed)
        ForEach(fields, id: \.name) { field in
            input(field, Binding(get: { typed[field.name] ?? field.initial }, set: { typed[field.name] = $0 }))
        }
        Button(label) { if let values { submit(values) } }.buttonStyle(.borderedProminent).disabled(values == nil)
    }

    @ViewBuilder
    private func input(_ field: FormField, _ text: Binding<String>) -> some View {
        switch field.type {
        case "boolean": Toggle(field.label, isOn: Binding(get: { text.wrappedValue == "true" }, set: { text.wrappedValue = String($0) }))
        case "select":
            LabeledContent(field.label) {
                Picker(field.label, selection: text) { ForEach([""] + field.options, id: \.self) { Text($0.isEmpty ? "—" : $0) } }
            }
        default:
            Note(field.label)
            TextField(field.label, text: text, prompt: Text(field.type == "date" ? "YYYY-MM-DD" : ""), axis: field.type == "textarea" ? .vertical : .horizontal)
                .textFieldStyle(.roundedBorder)
                .keyboardType(field.type == "number" || field.type == "date" ? .numbersAndPunctuation : .default)
                .foregroundStyle(field.accepts(text.wrappedValue) ? Color.primary : Color.red)
        }
    }
}
