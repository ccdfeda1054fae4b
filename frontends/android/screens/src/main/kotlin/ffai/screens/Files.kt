package ffai.screens

import androidx.compose.foundation.layout.ExperimentalLayoutApi
import androidx.compose.foundation.layout.FlowRow
import androidx.compose.material3.AssistChip
import androidx.compose.material3.Text
import androidx.compose.runtime.Composable
import androidx.compose.ui.text.style.TextOverflow
import ffai.api.chat.Attachment

@Composable
internal fun FileName(file: Attachment) = Text(literal(file.name), maxLines = 1, overflow = TextOverflow.Ellipsis)

/** Files of a message or a tool. Each opens in another app. */
@OptIn(ExperimentalLayoutApi::class)
@Composable
internal fun Files(files: List<Attachment>) {
    if (files.isEmpty()) return
    val client = LocalClient.current
    val attempt = rememberAttempt()
    FlowRow(horizontalArrangement = spaced) {
        for (file in files) AssistChip({ attempt { client.app.phone.openFile(file.name, client.server.download(file)) } }, { FileName(file) }, enabled = !attempt.busy)
    }
    Problem(attempt.failure)
}
